"""A bytecode interpreter that trusts its verifier.

Flaws: 0, one instruction grows a full stack; 1, an offset is checked without its base; 2, a jump
can land inside an instruction, on bytes that were never verified as code.
"""

from ...rng import Rng
from ..handler import Draw, Kind

_TEMPLATE = """
   // Script: instructions of two bytes, an opcode and an argument.
   void verify(Reader code) {
       while (code.left) {
           int op = code.u8(), arg = code.u8();
           if (op == '$push') require(arg < 10);
0          else if (op == '$store') require(arg < $registers);
12         else if (op == '$store' || op == '$store_at') require(arg < $registers);
2          else if (op == '$skip_if') require(`2:~arg % 2 == 0 && `size_t(arg) <= code.left);
           else require(op == '$copy' || op == '$multiply');
       }
   }

   void parse(Reader& in) {
       verify(in);
       Array<uint8_t, $stack_size> stack;
       Array<uint8_t, $registers> registers;
       int depth = 0;
       auto push = [&](int value) { require(depth < $stack_size); stack[depth++] = value; };
       auto pop = [&] { require(depth > 0); return int(stack[--depth]); };
       while (in.left) {
           int op = in.u8(), arg = in.u8();
           if (op == '$push') {
               push(arg);
           } else if (op == '$copy') {
               int top = pop();
               push(top);
               `0:stack[depth++] = top;~push(top);`
           } else if (op == '$multiply') {
               int top = pop();
               push(top * pop());
           } else if (op == '$store') {
               registers[arg] = pop();
12         } else if (op == '$store_at') {  // the register is the argument plus an offset
12             int offset = pop();
12             require(arg < 4 && offset`1:~ + arg` < $registers);
12             registers[arg + offset] = pop();
2          } else if (op == '$skip_if') {
2              if (pop() == $trigger) while (arg--) in.u8();
           }
       }
   }
"""


def _draw(rng: Rng) -> Draw:
    stack_size = rng.between(3, 5)
    first, second = rng.sample((3, 5, 6, 7, 8), 2)
    registers = first * second + rng.between(1, 3)
    product = ("push", 1, "push", first, "push", second, "multiply", 0)
    return Draw(
        rng.opcodes("push copy multiply store store_at skip_if"),
        {"stack_size": stack_size, "registers": registers, "trigger": first * second},
        (
            ["push", 1, *("copy", 0) * stack_size],
            [*product, "store_at", 3],
            # Read one byte late, this stores to the register that the letter for "copy" numbers.
            [*product, "skip_if", 1, "copy", "store", "copy", 0],
        ),
    )


KIND = Kind("stack-machine", "script", _TEMPLATE, _draw)
