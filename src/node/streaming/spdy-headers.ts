/** SPDY/3 compresses all the header blocks that one side sends as a single zlib stream. */
import { createInflate } from "node:zlib";

export type SpdyHeaders = ReadonlyMap<string, string>;

const MAX_BLOCK_BYTES = 0xffff;

/** The dictionary with which the protocol starts every such stream. Not a byte of it may change. */
const DICTIONARY_WORDS = `options,head,post,put,delete,trace,accept,accept-charset,accept-encoding,accept-language,
accept-ranges,age,allow,authorization,cache-control,connection,content-base,content-encoding,content-language,
content-length,content-location,content-md5,content-range,content-type,date,etag,expect,expires,from,host,if-match,
if-modified-since,if-none-match,if-range,if-unmodified-since,last-modified,location,max-forwards,pragma,
proxy-authenticate,proxy-authorization,range,referer,retry-after,server,te,trailer,transfer-encoding,upgrade,
user-agent,vary,via,warning,www-authenticate,method,get,status,200 OK,version,HTTP/1.1,url,public,set-cookie,
keep-alive,origin`;
const DICTIONARY_TAIL = [
  "100101201202205206300302303304305306307402405406407408409410411412413414415416417502504505",
  "203 Non-Authoritative Information204 No Content301 Moved Permanently400 Bad Request401 Unauthorized",
  "403 Forbidden404 Not Found500 Internal Server Error501 Not Implemented503 Service Unavailable",
  "Jan Feb Mar Apr May Jun Jul Aug Sept Oct Nov Dec 00:00:00 Mon, Tue, Wed, Thu, Fri, Sat, Sun, GMT",
  "chunked,text/html,image/png,image/jpg,image/gif,application/xml,application/xhtml+xml,text/plain,",
  "text/javascript,publicprivatemax-age=gzip,deflate,sdchcharset=utf-8charset=iso-8859-1,utf-,*,enq=0.",
];

/** Opens a zlib stream, naming the dictionary by its checksum. */
const ZLIB_HEADER = Buffer.from("78bbe3c6a7c2", "hex");

export function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

function withLength(text: string): Buffer {
  return Buffer.concat([uint32(Buffer.byteLength(text)), Buffer.from(text)]);
}

/** Deflate's way of holding bytes as they are. */
function storedBlock(content: Buffer): Buffer {
  const header = Buffer.alloc(5);
  header.writeUInt16LE(content.length, 1);
  header.writeUInt16LE(content.length ^ 0xffff, 3);
  return Buffer.concat([header, content]);
}

/** The header blocks of one connection, which must be read, and written, in order. */
export class HeaderCodec {
  readonly #inflate = createInflate({
    dictionary: Buffer.concat([
      ...DICTIONARY_WORDS.split(/,\n?/).map(withLength),
      Buffer.from(DICTIONARY_TAIL.join("")),
    ]),
  });
  #hasWritten = false;

  /** Our headers are a few words, so they go uncompressed. An empty block after them makes the reader flush. */
  encode(headers: SpdyHeaders): Buffer {
    const block = Buffer.concat([uint32(headers.size), ...[...headers].flat().map(withLength)]);
    const opening = this.#hasWritten ? [] : [ZLIB_HEADER];
    this.#hasWritten = true;
    return Buffer.concat([...opening, storedBlock(block), storedBlock(Buffer.alloc(0))]);
  }

  async decode(compressed: Buffer): Promise<SpdyHeaders> {
    const block = await this.#inflated(compressed);
    let offset = 4;
    const nextText = (): string => {
      const start = offset + 4;
      offset = start + block.readUInt32BE(offset);
      return block.toString("utf8", start, offset);
    };
    const headers = new Map<string, string>();
    for (let left = block.readUInt32BE(0); left > 0; left--) headers.set(nextText().toLowerCase(), nextText());
    return headers;
  }

  close(): void {
    this.#inflate.destroy();
  }

  #inflated(compressed: Buffer): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      let block = Buffer.alloc(0);
      this.#inflate.removeAllListeners("data").removeAllListeners("error").on("error", reject);
      this.#inflate.on("data", (chunk: Buffer) => {
        block = Buffer.concat([block, chunk]);
        if (block.length > MAX_BLOCK_BYTES) this.#inflate.destroy(new Error("SPDY headers are too long"));
      });
      this.#inflate.write(compressed);
      this.#inflate.flush(() => resolve(block));
    });
  }
}
