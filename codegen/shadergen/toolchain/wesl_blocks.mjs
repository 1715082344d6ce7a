// WESL's conditional blocks, which the linker lacks. `@if(FAST) { const a = 1; }` may stand at module
// scope, and in a function what it declares may be used after it. The text has no comments.

const TOKEN = /\w+|&&|\|\||\S/g;
const BLOCK = /@\s*(?:else|(?:el)?if\s*\([^{};]{0,1000}\))\s*\{/;
const DECLARES = new Set(["let", "var", "const"]);

/** A module with those conditions applied. No line or column moves. */
export function withoutBlocks(text, conditions) {
  if (!BLOCK.test(text)) return text;
  const tokens = [...text.matchAll(TOKEN)];
  const characters = text.split("");
  let at = 0;
  const peek = (ahead = 0) => tokens[at + ahead]?.[0];
  const accept = (token) => peek() === token && ++at;

  function blank(first, end = at) {
    const last = tokens[Math.min(end, tokens.length) - 1];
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

  /** Passes a chain of conditions. Gives the range of the block that is taken, if all are blocks. */
  function takenBlock() {
    let taken;
    for (let keywords = ["if"]; peek() === "@" && keywords.includes(peek(1)); keywords = ["elif", "else"]) {
      at += 2;
      const holds = peek(-1) === "else" || operand();
      const start = at;
      if (peek() !== "{") return undefined;
      skip();
      if (holds) taken ??= [start, at];
    }
    return taken;
  }

  /** Passes one declaration. A block in it loses its braces if only that defines a later name. */
  function keep() {
    const start = at;
    skip();
    const words = tokens.slice(start, at).map(([word]) => word);
    const end = at;
    for (let first = start; first < end; first++) {
      at = first;
      const [open, close] = takenBlock() ?? [];
      const escapes = (name, index) => {
        const next = words.indexOf(name, at - start);
        const isDeclared = index >= open - start && index < close - start && DECLARES.has(words[index - 1]);
        return isDeclared && words.indexOf(name) >= first - start && next > 0 && !DECLARES.has(words[next - 1]);
      };
      if (open && words.some((name, index) => DECLARES.has(words[index - 1]) && escapes(name, index))) {
        blank(first, open + 1);
        blank(close - 1);
      }
    }
    at = end;
  }

  function declarations() {
    // Whether a branch of the present chain was taken. With no chain, the linker has the word.
    let taken;
    while (at < tokens.length && peek() !== "}") {
      const [first, keyword] = [at, peek() === "@" && peek(1)];
      if (keyword !== "if" && (taken === undefined || (keyword !== "elif" && keyword !== "else"))) {
        taken = undefined;
        keep();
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
      } else if (holds) keep();
    }
  }

  try {
    declarations();
    return characters.join("");
  } catch {
    return text; // The linker reports what is wrong, at its line.
  }
}
