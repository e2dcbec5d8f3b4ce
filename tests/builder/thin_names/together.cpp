// For torch's own build, which then reads its headers once.
#include "host.cpp"
#include "operators.cpp"
