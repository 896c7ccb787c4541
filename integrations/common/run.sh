# shellcheck shell=bash
# What the hosts' `run` scripts share. Source it from the top of the checkout.

source scripts/lib/setup.sh

# configure_and_build SOURCE BINARY OPTION...
configure_and_build() {
  say "Building $2"
  cmake -S "$1" -B "$2" -G Ninja -DCMAKE_BUILD_TYPE=Release --log-level=WARNING "${@:3}" >/dev/null
  cmake --build "$2" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" >&2
}

# run_host HOST "SPEC..." [COMMAND [ARGUMENT...]]
run_host() {
  local host=$1 command=${3:-test} specs prefix
  read -ra specs <<<"$2"
  shift $(($# < 3 ? $# : 3))
  [[ $command =~ ^(test|bench|build|exec)$ ]] ||
    fail "usage: integrations/$host/run [test [PYTEST_ARGUMENT...] | bench [FILTER] | build | exec COMMAND...]"

  set_up
  prefix=$(conda_env "$host" "${specs[@]}")
  # A host has threads of its own, so tk is built without oneTBB. tk_ROOT may name an installation of that kind.
  if [[ -z ${tk_ROOT:-} ]]; then
    export tk_ROOT=$PWD/build/embedded/prefix
    configure_and_build . build/embedded -DTK_WITH_TBB=OFF -DBUILD_TESTING=OFF
    cmake --install build/embedded --prefix "$tk_ROOT" >/dev/null
  fi
  configure_and_build "integrations/$host" "build/$host" -DHOST_PREFIX="$prefix" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
    -Utk_DIR

  export PATH=$prefix/bin:$PATH PYTHONPATH=$PWD/integrations/$host:$PWD/integrations/common
  case $command in
    # Idle OpenMP threads spin, which slows the tests badly on a busy machine.
    test) OMP_WAIT_POLICY=passive exec python -m pytest -q -p no:cacheprovider "integrations/$host" "$@" ;;
    bench) exec python "integrations/$host/bench_$host.py" "$@" ;;
    exec) exec "$@" ;;
  esac
}
