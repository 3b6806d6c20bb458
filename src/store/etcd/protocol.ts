/** The calls and fields of etcd's v3 API that the store uses. */
import {
  boolean,
  bytes,
  type Decoded,
  enumeration,
  integer,
  message,
  method,
  repeated,
  string,
} from "../../api/grpc/message.ts";

const Header = message({ revision: [3, integer] });
const KeyValue = message({ key: [1, string], modRevision: [3, integer], value: [5, bytes] });
export type KeyValue = Decoded<typeof KeyValue>;

export const Range = method(
  "/etcdserverpb.KV/Range",
  message({ key: [1, string], rangeEnd: [2, string], limit: [3, integer], revision: [4, integer] }),
  message({ header: [1, Header], kvs: [2, repeated(KeyValue)], more: [3, boolean] }),
);

/** The comparison is always "equal". A key that does not exist has the modification revision 0. */
const Compare = message({
  target: [2, enumeration("version", "create", "mod")],
  key: [3, string],
  modRevision: [6, integer],
});
const Operation = message({
  put: [2, message({ key: [1, string], value: [2, bytes] })],
  delete: [3, message({ key: [1, string], rangeEnd: [2, string] })],
});
const TxnRequest = message({ compare: [1, repeated(Compare)], success: [2, repeated(Operation)] });
export type TxnRequest = Parameters<typeof TxnRequest.encode>[0];

export const Txn = method(
  "/etcdserverpb.KV/Txn",
  TxnRequest,
  message({ header: [1, Header], succeeded: [2, boolean] }),
);

export const Compact = method("/etcdserverpb.KV/Compact", message({ revision: [1, integer] }), message({}));

const Event = message({ type: [1, enumeration("put", "delete")], kv: [2, KeyValue] });
const WatchResponse = message({ canceled: [4, boolean], compactRevision: [5, integer], events: [11, repeated(Event)] });
export type WatchResponse = Decoded<typeof WatchResponse>;

export const Watch = method(
  "/etcdserverpb.Watch/Watch",
  message({ create: [1, message({ key: [1, string], rangeEnd: [2, string], startRevision: [3, integer] })] }),
  WatchResponse,
);

/** The range of all keys that start with a prefix ending in a slash. "0" is the character after the slash. */
export function under(prefix: string): { readonly key: string; readonly rangeEnd: string } {
  return { key: prefix, rangeEnd: `${prefix.slice(0, -1)}0` };
}
