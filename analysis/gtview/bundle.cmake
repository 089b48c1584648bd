# Makes one file of web/page.html and the styles and modules that it names:
#
#   cmake -DFOLDER=web -DOUTPUT=viewer.html -P bundle.cmake
#
# The modules become one, each after those that it imports, so the names at their top must differ.
cmake_minimum_required(VERSION 3.18)

function(add_module name)
  get_property(seen GLOBAL PROPERTY seen)
  if(name IN_LIST seen)
    return()
  endif()
  set_property(GLOBAL APPEND PROPERTY seen "${name}")
  file(READ "${FOLDER}/${name}" code)
  string(REGEX MATCHALL "from '\\./[a-z_]+\\.js'" imports "${code}")
  foreach(import IN LISTS imports)
    string(REGEX MATCH "[a-z_]+\\.js" other "${import}")
    add_module("${other}")
  endforeach()
  string(REGEX REPLACE "\nimport [^;]*;" "" code "${code}")
  string(REPLACE "\nexport " "\n" code "${code}")
  set_property(GLOBAL APPEND_STRING PROPERTY script "${code}")
endfunction()

file(READ "${FOLDER}/page.html" page)

string(REGEX MATCHALL "<link rel=\"stylesheet\" href=\"[a-z_]+\\.css\">" links "${page}")
foreach(link IN LISTS links)
  string(REGEX MATCH "[a-z_]+\\.css" name "${link}")
  file(READ "${FOLDER}/${name}" style)
  string(REPLACE "${link}" "<style>\n${style}</style>" page "${page}")
endforeach()

add_module(main.js)
get_property(script GLOBAL PROPERTY script)
string(REPLACE "<script type=\"module\" src=\"main.js\">" "<script type=\"module\">\n${script}"
       page "${page}")
file(WRITE "${OUTPUT}" "${page}")
