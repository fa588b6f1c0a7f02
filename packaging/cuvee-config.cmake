# Defines cuvee::cuvee, the shared library, and cuvee::static.
if(TARGET cuvee::cuvee)
  return()
endif()
# /lib may be a link to /usr/lib.
get_filename_component(_cuvee_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_cuvee_prefix "${_cuvee_prefix}/../../.." ABSOLUTE)

add_library(cuvee::cuvee SHARED IMPORTED)
set_target_properties(cuvee::cuvee PROPERTIES
  IMPORTED_LOCATION "${_cuvee_prefix}/lib/libcuvee.so.0"
  IMPORTED_SONAME libcuvee.so.0
  INTERFACE_INCLUDE_DIRECTORIES "${_cuvee_prefix}/include")

add_library(cuvee::static STATIC IMPORTED)
set_target_properties(cuvee::static PROPERTIES
  IMPORTED_LOCATION "${_cuvee_prefix}/lib/libcuvee.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_cuvee_prefix}/include"
  INTERFACE_LINK_LIBRARIES "pthread;dl;m;rt;util")

unset(_cuvee_prefix)
