# Builds everything with a sanitizer. scripts/sanitize runs the tests in such a build.
set(GT_SANITIZE "" CACHE STRING "Sanitizer to build with: address (with UBSan) or thread")

if(GT_SANITIZE STREQUAL "address")
  set(GT_SANITIZE_FLAGS -fsanitize=address,undefined -fno-sanitize-recover=all)
elseif(GT_SANITIZE STREQUAL "thread")
  set(GT_SANITIZE_FLAGS -fsanitize=thread)
elseif(GT_SANITIZE)
  message(FATAL_ERROR "GT_SANITIZE is address or thread, not ${GT_SANITIZE}")
endif()

add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${GT_SANITIZE_FLAGS}>")
add_link_options(${GT_SANITIZE_FLAGS})
