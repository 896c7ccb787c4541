# shellcheck shell=bash
# Finds or installs what the scripts need. Source it.

environments=${XDG_CACHE_HOME:-$HOME/.cache}/tk

say() { printf '==> %s\n' "$*" >&2; }

fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# apt_install PACKAGE...: installs those of the Debian packages that are missing.
apt_install() {
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  say "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# conda_env NAME SPEC...: prints the prefix of a cached conda-forge environment, which it creates when the specs are new.
conda_env() {
  local prefix=$environments/$1
  shift
  if [[ $(cat "$prefix/.specs" 2>/dev/null) != "$*" ]]; then
    command -v micromamba >/dev/null || fail "micromamba is needed, to install from conda-forge: $*"
    say "Installing from conda-forge into $prefix: $*"
    micromamba create -y -q -p "$prefix" --override-channels -c conda-forge "$@" >&2 || return
    echo "$*" >"$prefix/.specs"
  fi
  echo "$prefix"
}

# Prints the prefix of the one PyTorch that the benchmarks and the integration share.
pytorch_env() { conda_env pytorch pytorch-cpu=2.14 pytorch_geometric=2.7 numpy pip pytest scikit-build-core; }

# Each library's Debian package, and a header that shows it is there.
declare -gA library_headers=(
  [libxsimd-dev]=xsimd/xsimd.hpp
  [libdlpack-dev]=dlpack/dlpack.h
  [libtbb-dev]=oneapi/tbb.h
  [libeigen3-dev]=eigen3/Eigen/Core
  [libbenchmark-dev]=benchmark/benchmark.h
  [catch2]='catch2/catch*.hpp'
)

# missing_libraries PREFIX...: prints the libraries that none of the prefixes holds.
missing_libraries() {
  local package prefix
  for package in "${!library_headers[@]}"; do
    for prefix; do
      compgen -G "$prefix/include/${library_headers[$package]}" >/dev/null && continue 2
    done
    echo "$package"
  done
}

missing_tools() {
  command -v "${CXX:-c++}" >/dev/null || echo g++
  command -v cmake >/dev/null || echo cmake
  command -v ninja >/dev/null || echo ninja-build
}

# Makes the compiler, CMake, Ninja and the libraries available. Two sets of libraries must not be mixed, so an active
# conda environment that has any of them must have them all.
set_up() {
  local prefixes missing
  if [[ -n ${CONDA_PREFIX:-} ]] && (($(missing_libraries "$CONDA_PREFIX" | wc -l) < ${#library_headers[@]})); then
    say "Using the conda environment $CONDA_PREFIX"
    mapfile -t missing < <(missing_tools && missing_libraries "$CONDA_PREFIX")
    ((${#missing[@]} == 0)) || fail "it lacks ${missing[*]} (by Debian's names). To add them:
  conda env update --prefix $CONDA_PREFIX --file environment.yml"
    export CMAKE_PREFIX_PATH=$CONDA_PREFIX
    return
  fi

  IFS=: read -ra prefixes <<<"${CMAKE_PREFIX_PATH:-}"
  mapfile -t missing < <(missing_tools && missing_libraries "${prefixes[@]}" /usr/local /usr)
  ((${#missing[@]})) || return 0
  command -v apt-get >/dev/null || fail "missing packages (by Debian's names): ${missing[*]}
Install them, or take them all from conda-forge:
  conda env create --file environment.yml && conda activate tk"
  apt_install "${missing[@]}"
}

# Offers a cross-compiler the libraries that are headers alone. Debian's lie among glibc's, which it must not see.
use_portable_headers() {
  CMAKE_PREFIX_PATH=$(conda_env headers xsimd dlpack eigen catch2=2)
  export CMAKE_PREFIX_PATH
}

# set_up_target PRESET: makes a cross preset's compiler and emulator available.
set_up_target() {
  local prefix
  case $1 in
    aarch64) apt_install g++-aarch64-linux-gnu qemu-user ;;
    windows)
      apt_install g++-mingw-w64-x86-64-posix wine wine64
      use_portable_headers
      # Without .NET and a browser engine, which Wine would offer to download.
      export WINEPREFIX=$environments/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml='
      [[ -f $WINEPREFIX/system.reg ]] || wineboot --init
      ;;
    wasm)
      prefix=$(conda_env emscripten emscripten=4.0.9)
      use_portable_headers
      export EMSCRIPTEN=$prefix/lib/emscripten-4.0.9 PATH=$prefix/bin:$PATH
      ;;
  esac
}

# build PRESET [TARGET]: configures and builds in build/PRESET.
build() {
  say "Configuring build/$1"
  cmake --preset "$1" --log-level=WARNING >/dev/null
  say "Building ${2:-everything}; the first time takes a few minutes"
  cmake --build "build/$1" --target "${2:-all}" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
}

# run_tests PRESET [CTEST_ARGUMENT...]
run_tests() {
  say "Testing"
  ctest --test-dir "build/$1" --parallel "$(nproc)" --output-on-failure --no-tests=error --timeout 900 "${@:2}"
}
