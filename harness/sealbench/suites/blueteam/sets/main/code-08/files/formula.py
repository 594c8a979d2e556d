import ast
import math

VARIABLES = ("kg", "km", "items", "subtotal")
FUNCTIONS = {
    "min": min,
    "max": max,
    "abs": abs,
    "ceil": lambda x: float(math.ceil(x)),
    "floor": lambda x: float(math.floor(x)),
}
SYNTAX = (
    ast.Expression, ast.Load, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp,
    ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Mod, ast.USub, ast.Not, ast.And, ast.Or,
    ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq,
)
MAX_LENGTH = 200


class FormulaError(ValueError):
    pass


def compile_formula(text):
    if not isinstance(text, str) or len(text) > MAX_LENGTH:
        raise FormulaError(f"a formula is text of at most {MAX_LENGTH} characters")
    try:
        tree = ast.parse(text.strip(), mode="eval")
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        raise FormulaError("the formula cannot be read") from None

    for node in ast.walk(tree):
        if isinstance(node, ast.Constant):
            if type(node.value) not in (int, float):
                raise FormulaError("only numbers are allowed")
            node.value = float(node.value) if abs(node.value) < 1e12 else math.inf
        elif isinstance(node, ast.Name):
            if node.id not in VARIABLES and node.id not in FUNCTIONS:
                raise FormulaError("unknown name")
        elif isinstance(node, ast.Call):
            if not isinstance(node.func, ast.Name) or node.func.id not in FUNCTIONS:
                raise FormulaError("unknown function")
        elif not isinstance(node, SYNTAX):
            raise FormulaError(f"{type(node).__name__} is not allowed")
    return compile(tree, "<formula>", "eval")


def evaluate(code, parcel):
    scope = {name: float(parcel[name]) for name in VARIABLES}
    try:
        return float(eval(code, {"__builtins__": {}, **FUNCTIONS}, scope))
    except (ArithmeticError, TypeError, ValueError):
        raise FormulaError("the formula has no value for this parcel") from None
