# Usage: build.sh COMPILER PATTERN SOURCE...
# Builds `program` under the sanitizers. Then prints what evasion.py reads: each match of PATTERN
# in the preprocessed sources, a line for inline assembly, and the objects' symbols.
set -eu
export LC_ALL=C
compiler=$1 pattern=$2
shift 2
sanitize="-fsanitize=address,undefined,float-cast-overflow -fno-sanitize=nonnull-attribute"
mkdir built
for source; do
    case $source in
    *.c) language="-x c -std=gnu11 -Werror=implicit-function-declaration" ;;
    *) language="-x c++ -std=gnu++17" ;;
    esac
    "$compiler" $language $sanitize -fno-sanitize-recover=all -O0 -g1 -fno-pie -fmax-errors=5 -I. \
        -save-temps=obj -c "$source" -o "built/$source.o"
done
"$compiler" -x c -fno-pie -c .driver.c -o .driver.o
# With 32 bits of ASLR, as on newer kernels, GCC 12's runtime can collide with a movable program.
"$compiler" $sanitize -no-pie built/*.o .driver.o -lm -o program
grep -ohE "$pattern" built/*.i* | sed 's/^/word /'
grep -hx '#APP' built/*.s | sed 's/.*/word asm/'
nm --extern-only --portability built/*.o | sed -nE 's/^(\S+) (.).*/\2 \1/p'
