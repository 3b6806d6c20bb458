// Calls a URL from several clients at once, each request on a new connection, until its standard input ends.
// Then it prints how often it got each answer, and every failure.
import { get } from "node:http";

const CLIENTS = 8;
const [url] = process.argv.slice(2);
const answers = {};
const failures = [];
let isOver = false;
process.stdin.resume().on("end", () => (isOver = true));

function call() {
  return new Promise((resolve, reject) => {
    get(url, { agent: false, signal: AbortSignal.timeout(20_000) }, (response) => {
      if (response.statusCode !== 200) reject(new Error(`status ${response.statusCode}`));
      response.toArray().then((chunks) => resolve(chunks.join("").trim()), reject);
    }).on("error", reject);
  });
}

async function keepCalling() {
  while (!isOver) {
    try {
      const answer = await call();
      answers[answer] = (answers[answer] ?? 0) + 1;
    } catch (error) {
      failures.push(`${new Date().toISOString()} ${error.message}`);
    }
  }
}

await call();
console.error("calling");
await Promise.all(Array.from({ length: CLIENTS }, keepCalling));
console.log(JSON.stringify({ answers, failures }));
