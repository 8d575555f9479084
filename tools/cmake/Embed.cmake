# cmake -DFOLDER=... -DFILES=a,b -DOUTPUT=... -P Embed.cmake
# Joins the files into one OpenCL program, as the C array sf_opencl_source.

string(REPLACE "," ";" files "${FILES}")
set(source "")
foreach(file ${files})
  file(READ "${FOLDER}/${file}" text)
  string(REGEX REPLACE "\n#include [^\n]*" "\n" text "${text}")
  string(APPEND source "#line 1 \"${file}\"\n${text}")
endforeach()
# Not every driver takes UTF-8, even in a comment.
string(REGEX REPLACE "[^\n -~]" " " source "${source}")
string(HEX "${source}" digits)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
file(WRITE "${OUTPUT}" "const unsigned char sf_opencl_source[] = {${bytes}0};\n")
