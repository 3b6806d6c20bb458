import { parseDurationMs } from "../../../api/duration.ts";
import { Quantity } from "../../../api/quantity.ts";
import type { Container, Pod } from "../../../api/types/core-v1.ts";
import { own } from "../../../api/values.ts";
import { isSidecar } from "../../../rules/pod-resources.ts";

const PREFIX = "flotilla.dev/simulate-";

function parseBoolean(text: string): boolean | undefined {
  return own({ true: true, false: false }, text);
}

function parseTime(text: string): number | undefined {
  const ms = parseDurationMs(text);
  return ms !== undefined && ms >= 0 ? ms : undefined;
}

/** Each reads an annotation's value, or gives undefined for one that makes no sense. */
const PARSERS = {
  "run-time": parseTime,
  "stop-time": parseTime,
  "exit-code": (text: string) => (/^\d{1,3}$/.test(text) && Number(text) < 256 ? Number(text) : undefined),
  "pull-failure": parseBoolean,
  ready: parseBoolean,
  cpu: (text: string) => Quantity.tryParse(text)?.toMillis(),
  memory: (text: string) => Quantity.tryParse(text)?.toUnits(),
};

/** What one container acts out. */
export type Behaviour = {
  /** Absent for one that runs until it is stopped. */
  readonly runTimeMs?: number;
  readonly stopTimeMs: number;
  readonly exitCode: number;
  readonly isPullFailing: boolean;
  readonly isReady: boolean;
  readonly cpuMillicores: number;
  readonly memoryBytes: number;
};

/** `simulate-ready` speaks for the app's containers, and `simulate-ready.NAME` for any one container. */
export function behaviourOf(pod: Pod, containerName: string): Behaviour {
  const { annotations } = pod.metadata;
  const isIt = ({ name }: Container): boolean => name === containerName;
  const isApp = pod.spec.containers.some(isIt);
  const read = <T>(setting: keyof typeof PARSERS, parse: (text: string) => T | undefined): T | undefined => {
    const text =
      annotations?.[`${PREFIX}${setting}.${containerName}`] ?? (isApp ? annotations?.[PREFIX + setting] : undefined);
    return text === undefined ? undefined : parse(text);
  };
  const exitCode = read("exit-code", PARSERS["exit-code"]);
  const isPlainInit = pod.spec.initContainers?.some((each) => isIt(each) && !isSidecar(each));
  return {
    runTimeMs: read("run-time", parseTime) ?? (isPlainInit || exitCode !== undefined ? 0 : undefined),
    stopTimeMs: read("stop-time", parseTime) ?? 0,
    exitCode: exitCode ?? 0,
    isPullFailing: read("pull-failure", parseBoolean) ?? false,
    isReady: read("ready", parseBoolean) ?? true,
    cpuMillicores: read("cpu", PARSERS.cpu) ?? 0,
    memoryBytes: read("memory", PARSERS.memory) ?? 0,
  };
}

/** A sentence for each annotation that looks like ours and has no effect. */
export function annotationProblems({ metadata }: Pod): string[] {
  return Object.entries(metadata.annotations ?? {}).flatMap(([key, text]) => {
    if (!key.startsWith(PREFIX)) return [];
    const parse = own<(text: string) => unknown>(PARSERS, key.slice(PREFIX.length).split(".")[0] ?? "");
    if (parse === undefined)
      return `The annotation ${key} is ignored: the settings are ${Object.keys(PARSERS).join(", ")}.`;
    return parse(text) === undefined ? `The annotation ${key} is ignored: "${text}" is not a valid value.` : [];
  });
}
