// The search page. Pagefind finds and ranks the sections that search.py gave it.
import { html } from "../../report/assets/dom.js";

const SPELLINGS = new Map([
  ["fp16", "float16"],
  ["fp32", "float32"],
  ["fp64", "float64"],
  ["uninitialised", "uninitialized"],
]);
const SHORTEST_INFIX = 7; // so "RadixSort" finds DeviceRadixSort, but "race" does not find "trace"

// As the index spells them.
const wordsOf = (query) =>
  query
    .replace(/[⁰¹²³⁴-⁹]+/g, (power) => `^${power.normalize("NFKC")}`)
    .replace(/(\d) ?(?:\*\*|\^) ?(\d)/g, "$1^$2")
    .replace(/["“”]|\(\)/g, "")
    .split(/\s+/)
    .filter((word) => /[\p{L}\p{N}+=]/u.test(word))
    .map((word) => SPELLINGS.get(word.toLowerCase()) ?? word);

const plain = (text) =>
  ` ${text
    .toLowerCase()
    .replace(/\(\)/g, "")
    .replace(/[\s“”"(-]+/g, " ")
    .trim()}`;

function isSpeltOut(word, text) {
  const [part, whole] = [word, text].map((one) => one.toLowerCase().replace(/[^\p{L}\p{N}+=^]+/gu, " "));
  return ` ${whole}`.includes(part.length < SHORTEST_INFIX ? ` ${part.trim()}` : part.trim());
}

// The sections that have every word, best first.
async function sectionsWith(words, pagefind) {
  const find = async (text) => new Map((await pagefind.search(text)).results.map((one) => [one.id, one]));
  const query = words.join(" ");
  const [ranked, phrases] = [await find(query), await find(`"${query}"`)];
  const forms = await Promise.all(words.map((word) => find(`"${word}"`)));
  const sections = await Promise.all(
    [...ranked].map(async ([id, result]) => {
      const { meta, filters, content, excerpt } = await (
        (words.length > 1 && phrases.get(id)) ||
        result
      ).data();
      // Pagefind settles for the start of a word that it does not know, and for a flag without its dashes.
      const has = (word, at) =>
        word.startsWith("--")
          ? content.includes(word)
          : forms[at].has(id) || isSpeltOut(word, `${meta.page} ${content}`);
      if (!words.every(has)) return [];
      const isPhrase = words.length > 1 && plain(content).includes(plain(query));
      const [address] = filters.address;
      const isNamed = meta.title.toLowerCase() === query.toLowerCase();
      return [{ ...meta, address, excerpt, isPhrase, isNamed, isLab: address.startsWith("notebooks/") }];
    }),
  );
  return sections
    .flat()
    .sort((a, b) => b.isPhrase - a.isPhrase || b.isNamed - a.isNamed || a.isLab - b.isLab);
}

function bestOfEachPage(sections) {
  const pages = sections.map(({ address }) => address.split("#")[0]);
  return sections.filter((_, at) => pages.indexOf(pages[at]) === at);
}

function listed(sections, having) {
  const items = sections.map(({ address, page, title, excerpt, isLab }) => {
    const link = html("a", { href: address }, [...new Set([page, title])].join(" › "));
    const context = html("p", { class: "context" });
    context.innerHTML = excerpt; // Pagefind has escaped all but its own marks
    return html("li", {}, link, isLab ? "" : context);
  });
  const count = ["No page has", "1 page has"][sections.length] ?? `${sections.length} pages have`;
  return [
    html("p", { class: "search-summary" }, `${count} ${having}.`),
    html("ul", { class: "search" }, ...items),
  ];
}

async function resultsFor(query) {
  const pagefind = await import(new URL("pagefind/pagefind.js", location.href).href);
  const words = wordsOf(query);
  const pages = words.length ? bestOfEachPage(await sectionsWith(words, pagefind)) : [];
  if (words.length < 2) return listed(pages, `“${words[0] ?? query}”`);
  const whole = pages.filter(({ isPhrase }) => isPhrase);
  const apart = /^["“].*["”]$/.test(query) ? [] : pages.filter(({ isPhrase }) => !isPhrase);
  const quoted = `“${words.join(" ")}”`;
  return [
    ...(whole.length || !apart.length ? listed(whole, `the phrase ${quoted}`) : []),
    ...(apart.length ? listed(apart, `the words of ${quoted}, but not as a phrase`) : []),
  ];
}

const notice = (...parts) => [html("p", { class: "search-summary" }, ...parts)];
const fromDisk = () =>
  notice(
    "A browser does not let a page that was opened from disk load the search index. Run ",
    html("code", {}, "casebook serve"),
    " with the path of this book's folder, and open the address that it prints. ",
    html("a", { href: "chapters/setup.html#serve-a-copy-of-the-book" }, "Set up"),
    " says more.",
  );

document.addEventListener("DOMContentLoaded", async () => {
  const query = new URLSearchParams(location.search).get("q")?.trim() ?? "";
  const place = document.getElementById("search-results");
  if (!place) return; // the theme loads this script on every page
  for (const box of document.getElementsByName("q")) box.setAttribute("value", query);
  if (location.protocol === "file:") place.append(...fromDisk());
  else if (query) {
    const failed = () => notice("The search index did not load. Check your connection, and reload the page.");
    place.append(...(await resultsFor(query).catch(failed)));
  }
});
