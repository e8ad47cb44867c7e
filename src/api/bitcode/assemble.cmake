# Turns the LLVM text in TEXT into bitcode, in each of FILES.
cmake_minimum_required(VERSION 3.25)

# The kernel's module decides the processor, which this Clang need not know, and the flags, which must not conflict.
file(READ ${TEXT} code)
string(REGEX REPLACE " \"(target-cpu|target-features|frame-pointer)\"=\"[^\"]*\"" "" code "${code}")
string(REGEX REPLACE "\n!llvm.module.flags = [^\n]*" "" code "${code}")
string(REGEX REPLACE "\nsource_filename = [^\n]*" "\nsource_filename = \"railyard\"" code "${code}")
# Only the slow paths stay functions, as with hipcc and nvcc. An AMD kernel gets a stack if they might recurse.
string(REPLACE " inlinehint " " alwaysinline " code "${code}")
string(REPLACE " noinline " " noinline norecurse " code "${code}")
# With Triton's 32-bit pointers to local memory, LLVM aborts on a structure that is passed by value. Clang passes each as
# the address of a temporary, so the attribute's second copy is not needed.
string(REGEX REPLACE " byval\\((%\"[^\"]*\"|[^)]*)\\)" "" code "${code}")
file(WRITE ${TEXT}.any.ll "${code}")

execute_process(COMMAND ${CLANG} -cc1 -triple ${TRIPLE} -emit-llvm-bc -disable-llvm-passes ${TEXT}.any.ll -o ${TEXT}.bc
  COMMAND_ERROR_IS_FATAL ANY)
foreach(file IN LISTS FILES)
  cmake_path(GET file PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  file(COPY_FILE ${TEXT}.bc ${file})
endforeach()
