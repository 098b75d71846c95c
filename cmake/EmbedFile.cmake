# cmake -DINPUT=<file> -DOUTPUT=<file> -P EmbedFile.cmake
#
# Writes a file's bytes as the initialiser of an array of char.
file(READ "${INPUT}" bytes HEX)
string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
file(WRITE "${OUTPUT}" "${bytes}\n")
