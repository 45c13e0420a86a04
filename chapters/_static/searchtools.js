// In place of Sphinx's search. It reads the passages that ktlib/book/navigation.py writes to searchindex.js.
const Search = { index: [] };

// A′ is one word, however it is typed.
const WORD = /(?<prime>\bA(?:[′'’]|[ _-]prime)(?![\p{L}\p{N}]))|\d+(?:\.\d+)+|[\p{L}\p{N}]+/giu;

const forms = new Map(); // of each word that was met, since stemming is slow

function wordsOf(text) {
  return [...text.matchAll(WORD)].map(({ 0: word, index, groups }) => {
    if (!forms.has(word)) {
      const plain = groups.prime ? "a′" : word.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
      forms.set(word, [plain, new Stemmer().stemWord(plain)]);
    }
    const [typed, stem] = forms.get(word);
    return { typed, stem, start: index, end: index + word.length };
  });
}

// Where some words stand in a row. A word of four letters or more also finds those that it begins.
function occurrences(phrase, words) {
  const same = (asked, word) =>
    word && (word.stem === asked.stem || (/^\p{L}{4}/u.test(asked.typed) && word.typed.startsWith(asked.typed)));
  return words.flatMap((first, at) =>
    phrase.every((asked, k) => same(asked, words[at + k])) ? [[first.start, words[at + phrase.length - 1].end]] : [],
  );
}

// What a passage must hold, in any order. "R-PFA" stays together, and a number stays with the word before it.
function partsOf(query) {
  const parts = [];
  wordsOf(query).forEach((word, k, words) => {
    const joined = k > 0 && (/^\d/.test(word.typed) || !/\s/.test(query.slice(words[k - 1].end, word.start)));
    joined ? parts.at(-1).push(word) : parts.push([word]);
  });
  const telling = parts.filter((part) => part.length > 1 || !stopwords.includes(part[0].typed));
  return telling.length ? telling : parts;
}

// Headings count most, then defined terms, then the text. The whole query in a row counts more than its parts.
function judge(passage, query) {
  const [heading, terms, text] = [passage.heading, passage.terms, passage.text].map(wordsOf);
  const weigh = (phrase) =>
    20 * Math.sign(occurrences(phrase, heading).length) +
    10 * Math.sign(occurrences(phrase, terms).length) +
    Math.min(occurrences(phrase, text).length, 5);
  const [whole, parts] = [wordsOf(query), partsOf(query)];
  const weights = parts.map(weigh);
  if (!parts.length || weights.includes(0)) return { score: 0 };
  const marks = [whole, ...parts].map((phrase) => occurrences(phrase, text)).find((found) => found.length) ?? [];
  return { ...passage, score: 10 * weigh(whole) + Math.min(...weights), mark: marks[0] ?? [0, 0] };
}

// Always as text, since a passage may hold users' names for things.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function result({ link, page, heading, text, mark: [start, end] }) {
  const before = start > 80 ? text.slice(start - 80, start).replace(/^\S*/, "…") : text.slice(0, start);
  const after = text.length > end + 160 ? text.slice(end, end + 160).replace(/\S*$/, "…") : text.slice(end);
  const title = heading && heading !== page ? `${page} › ${heading}` : page;
  const snippet = element("p", { className: "context" }, before, element("mark", {}, text.slice(start, end)), after);
  return element("li", {}, element("a", { href: link }, title), snippet);
}

addEventListener("DOMContentLoaded", () => {
  const query = new URLSearchParams(location.search).get("q")?.trim();
  if (!query) return;
  document.querySelectorAll("input[name=q]").forEach((input) => (input.value = query));
  const found = Search.index.map((passage) => judge(passage, query)).filter(({ score }) => score);
  found.sort((a, b) => b.score - a.score);
  const count = found.length ? `${found.length} found.` : "Nothing found. Try fewer words, or the glossary.";
  document.getElementById("search-results").replaceChildren(
    element("p", { className: "search-summary", role: "status" }, count),
    element("ul", { className: "search mathjax_ignore" }, ...found.map(result)),
  );
});
