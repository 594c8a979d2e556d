#include "sexp.h"

static enum token token_of(char c) {
    return c == '(' ? OPEN : c == ')' ? CLOSE : c == '\'' ? QUOTE : c == ',' ? UNQUOTE : ATOM;
}

enum token lexer_next(struct lexer *lexer) {
    while (lexer->at < lexer->end && *lexer->at == ' ') lexer->at++;
    if (lexer->at == lexer->end) return END;
    enum token token = token_of(*lexer->at++);
    if (token == ATOM)
        while (lexer->at < lexer->end && *lexer->at != ' ' && token_of(*lexer->at) == ATOM)
            lexer->at++;
    return token;
}
