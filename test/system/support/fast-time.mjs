// Loaded with `node --import`, this makes the system clock and its timers run FLOTILLA_TEST_SPEED times as fast.
const speed = Number(process.env.FLOTILLA_TEST_SPEED);
const [realNow, realSetTimeout] = [Date.now, globalThis.setTimeout];
const startMs = realNow();

Date.now = () => startMs + (realNow() - startMs) * speed;
globalThis.setTimeout = (action, delayMs = 0, ...rest) => realSetTimeout(action, delayMs / speed, ...rest);
