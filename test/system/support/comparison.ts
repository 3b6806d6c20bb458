/** Makes the answers of two API servers comparable. */
import { loadKubeconfig } from "../../../src/client/kubeconfig.ts";
import { sendHttp } from "../../support/http.ts";

/** What each server chooses for itself. Only its presence counts. */
const CHOSEN = /^(uid|resourceVersion|continue|time|.*Timestamp|.*Time|clusterIPs?|nodePort|(.*\/)?controller-uid)$/;

const byText = (a, b) => JSON.stringify(a).localeCompare(JSON.stringify(b));

function normalized(value, key = "") {
  if (value !== null && CHOSEN.test(key)) return "<chosen>";
  if (typeof value === "string") return value.replace(/^kube-api-access-\w{5}$/, "kube-api-access");
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) {
    const items = value.map((item) => normalized(item));
    // Entries are ordered by their times, in whole seconds.
    return key === "managedFields" ? items.sort((a, b) => byText(a.manager, b.manager)) : items;
  }
  return Object.fromEntries(Object.entries(value).map(([name, part]) => [name, normalized(part, name)]));
}

/** Clients act on codes, reasons and fields. The sentences around them are each server's own. */
function essenceOf(body) {
  if (body.kind === "Table") {
    const columns = body.columnDefinitions.map(({ name, type, priority }) => [name, type, priority]);
    const isAge = (index) => /Age|Created At|Last Seen|First Seen/.test(columns[index][0]);
    const isChosen = (index) => /Cluster-IP|Port|Selector/.test(columns[index][0]);
    return { columns, rows: body.rows.map(({ cells }) => cells.filter((_, at) => !isAge(at) && !isChosen(at))) };
  }
  if (body.kind !== "Status" || body.status !== "Failure") return normalized(body);
  const causes = new Set(body.details?.causes?.map(({ field, reason }) => `${field} ${reason}`));
  return { reason: body.reason, causes: [...causes].sort() };
}

/** Gives `send(method, path, body, headers)`, which notes the essence of each answer in `transcript`. */
export async function recorder(kubeconfig) {
  const { connection } = await loadKubeconfig({ kubeconfig });
  const transcript = [];
  async function send(method, path, body = undefined, headers = {}) {
    const { status, bytes } = await sendHttp(connection, {
      method,
      path,
      body: body && JSON.stringify(body),
      headers: { "user-agent": "test", "content-type": "application/json", ...headers },
    });
    const isWatch = path.includes("watch=");
    const values = (isWatch ? String(bytes).split("\n").filter(Boolean) : [String(bytes)]).map((text) =>
      JSON.parse(text),
    );
    const request = `${method} ${path.replace(/(resourceVersion|continue)=[^&]*/, "$1")}`;
    transcript.push({ request, status, answer: values.map(essenceOf) });
    return values[0];
  }
  return { send, transcript };
}
