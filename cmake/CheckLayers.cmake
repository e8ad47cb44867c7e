# Refuses an include that goes against the layers:
#   cmake -DROOT=<source tree> [-DSTAMP=<file>] -P CheckLayers.cmake
# With STAMP, a check that passes touches that file and lists what it read in STAMP.d, for the build to depend on.
cmake_minimum_required(VERSION 3.25)

# A layer may include itself, the layers before it, and the public headers.
set(layers
  src/base
  src/topology
  src/plan
  bootstrap
  device
  src/memory
  src/gpu
  src/transport
  src/runtime
  src/api
  src/tools)
set(public_headers include)

# Further rules, each a pattern for "<file> -> <included file>" and a remedy.
set(rules
  "^(device|include)/.* -> (src|bootstrap)/"
  "Device code and public headers are installed without src/ and bootstrap/. Move what they need into include/."
  # The planner includes the model, so the rule must hold for both.
  "^src/(plan|topology/model)/.* -> src/topology/(discover|formats|hwloc)/"
  "The planner and the topology model do no I/O. Let the caller read the Machine and pass it in.")

# Sets `result` to the folder of `layers` or `public_headers` that holds `file`, or to "".
function(layer_of file result)
  string(REGEX MATCH "^(src/)?[^/]+" layer "${file}")
  if(NOT layer IN_LIST layers AND NOT layer STREQUAL public_headers)
    set(layer "")
  endif()
  set(${result} "${layer}" PARENT_SCOPE)
endfunction()

# Sets `result` to the file that an include names, relative to ROOT, or to "" if it is not ours. The search follows
# the compiler's, and resolves symbolic links because include/railyard/device is one.
function(resolve_include file spelling result)
  set(${result} "" PARENT_SCOPE)
  string(REGEX REPLACE "^.(.*).$" "\\1" name "${spelling}")
  set(search_path . src include)
  if(spelling MATCHES "^\"")
    cmake_path(GET file PARENT_PATH own_folder)
    list(PREPEND search_path "${own_folder}")
  endif()
  foreach(folder IN LISTS search_path)
    set(path "${ROOT}/${folder}/${name}")
    if(EXISTS "${path}" AND NOT IS_DIRECTORY "${path}")
      file(REAL_PATH "${path}" path)
      file(RELATIVE_PATH path "${ROOT}" "${path}")
      set(${result} "${path}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

# Sets `result` to the remedy if `file`, which is in `layer`, may not include `included`, or else to "".
function(check_include file layer included result)
  set(${result} "" PARENT_SCOPE)
  while(rules)
    list(POP_FRONT rules pattern remedy)
    if("${file} -> ${included}" MATCHES "${pattern}")
      set(${result} "${remedy}" PARENT_SCOPE)
      return()
    endif()
  endwhile()

  layer_of("${included}" included_layer)
  list(FIND layers "${layer}" rank)
  list(FIND layers "${included_layer}" included_rank)
  if(NOT included_layer)
    set(${result} "${included} is in no layer. Move it into ${layer} or an earlier layer." PARENT_SCOPE)
  elseif(included_rank GREATER rank AND NOT layer STREQUAL public_headers)
    set(${result} "${included_layer} is a later layer than ${layer}. Move the shared code into ${layer} or an earlier \
layer, or let the caller pass it in." PARENT_SCOPE)
  endif()
endfunction()

file(REAL_PATH "${ROOT}" ROOT)
set(tops ${layers} ${public_headers})
list(TRANSFORM tops REPLACE "/.*" "")
list(REMOVE_DUPLICATES tops)
list(TRANSFORM tops REPLACE ".+" "${ROOT}/\\0/*" OUTPUT_VARIABLE globs)
file(GLOB_RECURSE entries LIST_DIRECTORIES true RELATIVE "${ROOT}" ${globs})
set(sources ${entries})
list(FILTER sources INCLUDE REGEX "/[^./][^/]*\\.(c|cpp|cu|cuh|h|hip|hpp|inc)$")
if(NOT sources)
  message(FATAL_ERROR "There are no sources under ${ROOT}. Set ROOT to the top of the source tree.")
endif()

set(refused FALSE)
foreach(file IN LISTS sources)
  layer_of("${file}" layer)
  if(NOT layer)
    message("${file}: error: it is in no layer. Move it into one, or add its folder to the table of layers.")
    set(refused TRUE)
    continue()
  endif()
  file(READ "${ROOT}/${file}" text)
  # Our headers have an extension, so this skips the standard library's.
  string(REGEX MATCHALL "\n[ \t]*#[ \t]*include[ \t]*[\"<][^\">\n]*\\.[^\">\n]*[\">]" directives "\n${text}")
  foreach(directive IN LISTS directives)
    string(REGEX MATCH "[\"<].*" spelling "${directive}")
    resolve_include("${file}" "${spelling}" included)
    if(included)
      check_include("${file}" "${layer}" "${included}" remedy)
      if(remedy)
        message("${file}: error: #include ${spelling}: ${remedy}")
        set(refused TRUE)
      endif()
    endif()
  endforeach()
endforeach()
if(refused)
  message(FATAL_ERROR "The sources above break the layers, which are listed in ${CMAKE_CURRENT_LIST_FILE}.")
endif()

if(STAMP)
  # The folders are listed too, so that a new file triggers the check.
  list(PREPEND entries ${tops})
  list(TRANSFORM entries PREPEND "${ROOT}/")
  list(PREPEND entries "${STAMP}:")
  list(TRANSFORM entries REPLACE "[ #]" "\\\\\\0")
  list(JOIN entries " " rule)
  file(WRITE "${STAMP}.d" "${rule}\n")
  file(TOUCH "${STAMP}")
endif()
