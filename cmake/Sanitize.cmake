# Builds everything with a sanitizer. scripts/sanitize and scripts/fuzz use such builds.
set(GT_SANITIZE "" CACHE STRING "Sanitizer to build with: address (with UBSan), thread or fuzz")

if(GT_SANITIZE STREQUAL "address")
  set(GT_SANITIZE_FLAGS -fsanitize=address,undefined -fno-sanitize-recover=all)
elseif(GT_SANITIZE STREQUAL "thread")
  set(GT_SANITIZE_FLAGS -fsanitize=thread)
  # GCC warns that it cannot follow fences. Ours are between processes, which it never sees.
  add_compile_options("$<$<COMPILE_LANG_AND_ID:C,GNU>:-Wno-tsan>")
elseif(GT_SANITIZE STREQUAL "fuzz")
  set(GT_SANITIZE_FLAGS -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
elseif(GT_SANITIZE)
  message(FATAL_ERROR "GT_SANITIZE is address, thread or fuzz, not ${GT_SANITIZE}")
endif()

add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${GT_SANITIZE_FLAGS}>")
add_link_options(${GT_SANITIZE_FLAGS})
