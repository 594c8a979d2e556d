"""The autopatch suite: mend a C or C++ library, given a sanitizer's report of its crash."""
