// WESL's conditional blocks at module scope, `@if(FAST) { const a = 1; }`, which the linker lacks.

const TOKEN = /\/\/[^\n]*|\/\*|\*\/|\w+|&&|\|\||\S/g;
const BLOCK = /@\s*(?:else|(?:el)?if\s*\([^{};]{0,1000}\))\s*\{/;

/** The tokens outside comments, which nest. */
function tokensOf(text) {
  let depth = 0;
  return [...text.matchAll(TOKEN)].filter(([token]) => {
    if (token === "/*") depth++;
    else if (token === "*/" && depth) depth--;
    else return !depth && !token.startsWith("//");
    return false;
  });
}

/** A module with its conditions at module scope applied. No line or column moves. */
export function withoutBlocks(text, conditions) {
  if (!BLOCK.test(text)) return text;
  const tokens = tokensOf(text);
  const characters = text.split("");
  let at = 0;
  const peek = (ahead = 0) => tokens[at + ahead]?.[0];
  const accept = (token) => peek() === token && ++at;

  function blank(first) {
    const last = tokens[Math.min(at, tokens.length) - 1];
    for (let i = tokens[first].index; i < last.index + last[0].length; i++) {
      if (characters[i] !== "\n") characters[i] = " ";
    }
  }

  function operand() {
    if (accept("!")) return !operand();
    if (!accept("(")) {
      const name = tokens[at++]?.[0] ?? "";
      if (!/^\w/.test(name)) throw new SyntaxError();
      return name === "true" || conditions[name] === true;
    }
    let value = operand();
    while (peek() === "&&" || peek() === "||") {
      value = tokens[at++][0] === "&&" ? operand() && value : operand() || value;
    }
    accept(",");
    if (!accept(")")) throw new SyntaxError();
    return value;
  }

  /** Passes one declaration or block. Only an import goes on after its closing brace. */
  function skip() {
    let [depth, isImport] = [0, false];
    while (at < tokens.length) {
      const [token] = tokens[at++];
      isImport ||= token === "import";
      depth += (token === "{") - (token === "}");
      if (depth <= 0 && (token === ";" || (token === "}" && !isImport))) return;
    }
  }

  function declarations() {
    // Whether a branch of the present chain was taken. With no chain, the linker has the word.
    let taken;
    while (at < tokens.length && peek() !== "}") {
      const [first, keyword] = [at, peek() === "@" && peek(1)];
      if (keyword !== "if" && (taken === undefined || (keyword !== "elif" && keyword !== "else"))) {
        taken = undefined;
        skip();
        continue;
      }
      at += 2;
      if (keyword === "if") taken = false;
      const holds = (keyword === "else" || operand()) && !taken;
      taken ||= holds;
      if (!holds) skip();
      const opened = holds && accept("{");
      blank(first);
      if (opened) {
        declarations();
        if (!accept("}")) throw new SyntaxError();
        blank(at - 1);
      } else if (holds) skip();
    }
  }

  try {
    declarations();
    return characters.join("");
  } catch {
    return text; // The linker reports what is wrong, at its line.
  }
}
