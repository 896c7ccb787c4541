# Fails if the OBJECTS of one instruction set, ISA, offer the linker anything that code for another could end up
# calling, or run anything at start-up.
execute_process(COMMAND ${NM} --defined-only ${OBJECTS} OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)

string(LENGTH ${ISA} length)
set(namespace 2tk7kernels${length}${ISA}) # tk::kernels::<ISA>, mangled
if(NOT listing MATCHES " [DR] _ZN${namespace}12copy_kernelsE\n")
  message(FATAL_ERROR "tk::kernels::${ISA}::copy_kernels is missing from ${OBJECTS}")
endif()

# An upper-case type, or i or u, marks a symbol that is visible outside its object. Windows has no weak
# types, and shows an inline function as T.
string(REGEX MATCHALL " [A-Ziu] [^\n]+|_GLOBAL__sub_I[^\n]*" leaks "${listing}")
list(FILTER leaks EXCLUDE REGEX "^ [DR] _ZN${namespace}|^ [TVWu] .*(${namespace}|tk_xsimd_${ISA})")
if(leaks)
  list(JOIN leaks "\n" leaks)
  message(FATAL_ERROR "The ${ISA} kernels leak these symbols (c++filt spells them out):\n${leaks}")
endif()
