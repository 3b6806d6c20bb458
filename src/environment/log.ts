export const LOG_LEVELS = ["debug", "info", "warn", "error"] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];
export type LogFormat = "text" | "json";

/** Scalars only, so that an object, and a Secret with it, cannot be logged by accident. */
export type LogFields = Readonly<Record<string, string | number | boolean | undefined>>;
export type LogRecord = { readonly level: LogLevel; readonly message: string; readonly fields: LogFields };

export type Logger = Readonly<Record<LogLevel, (message: string, fields?: LogFields) => void>> & {
  /** A logger that adds these fields to every record. */
  child(fields: LogFields): Logger;
};

export function createLogger(write: (record: LogRecord) => void, least: LogLevel, bound: LogFields = {}): Logger {
  const at = (level: LogLevel): Logger[LogLevel] => {
    if (LOG_LEVELS.indexOf(level) < LOG_LEVELS.indexOf(least)) return () => {};
    return (message, fields) => write({ level, message, fields: { ...bound, ...fields } });
  };
  return {
    debug: at("debug"),
    info: at("info"),
    warn: at("warn"),
    error: at("error"),
    child: (fields) => createLogger(write, least, { ...bound, ...fields }),
  };
}

/** One line: the level, the message, then `name="value"` pairs. */
export function formatRecord({ level, message, fields }: LogRecord): string {
  const pairs = Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  return [`${level}: ${message}`, ...pairs].join(" ");
}

function formatAsJson({ level, message, fields }: LogRecord): string {
  return JSON.stringify({ time: new Date().toISOString(), level, message, ...fields });
}

export function stderrLogger(least: LogLevel, format: LogFormat = "text"): Logger {
  const lineOf = format === "json" ? formatAsJson : formatRecord;
  return createLogger((record) => process.stderr.write(`${lineOf(record)}\n`), least);
}
