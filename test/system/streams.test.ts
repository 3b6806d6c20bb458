import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { eventually, type Host, type Kubectl, REGISTRY, shellPod, startFlotilla, startHost } from "./support/host.ts";

let host: Host;
beforeAll(async () => {
  host = await startHost();
});
afterAll(() => host.stop());

describe.each([
  { runtime: "containerd", image: `${REGISTRY}/busybox:1` },
  { runtime: "process", image: "host" },
])("kubectl on $runtime", ({ runtime, image }) => {
  let kubectl: Kubectl;
  beforeAll(async () => {
    const cluster = await startFlotilla(host, ["--runtime", runtime, "--port", "0"]);
    kubectl = cluster.kubectl;
    const serve =
      "mkdir -p www; echo hello >www/index.html; head -c 5000000 /dev/zero >www/big; exec busybox httpd -f -p 8080 -h www";
    await kubectl.apply(shellPod("app", serve, { container: { image } }));
    await kubectl.ready("app");
    return () => cluster.stop();
  });

  describe.each(["true", "false"])("with WebSockets %s", (choice) => {
    const env = { KUBECTL_REMOTE_COMMAND_WEBSOCKETS: choice, KUBECTL_PORT_FORWARD_WEBSOCKETS: choice };

    test("exec carries much input, separates the outputs and returns the exit code", async () => {
      const input = "abcdefghi\n".repeat(300_000);
      const result = await kubectl.attempt(
        ["exec", "-i", "app", "--", "sh", "-c", "tr a-z A-Z; echo oops >&2; exit 42"],
        { input, env },
      );
      expect(result.stdout === input.toUpperCase()).toBe(true);
      expect([result.code, result.stderr]).toEqual([42, "oops\ncommand terminated with exit code 42\n"]);

      // containerd may never finish a command that leaves more than a pipe's worth of its input unread.
      const unread = runtime === "process" ? input : "abcdefghi\nunread\n";
      const first = await kubectl.attempt(["exec", "-i", "app", "--", "head", "-n1"], { input: unread, env });
      expect([first.code, first.stdout]).toEqual([0, "abcdefghi\n"]);
      expect((await kubectl.attempt(["exec", "app", "--", "no-such-program"], { env })).stderr).toContain("not found");
    });

    test("exec -it gives a terminal of the client's size", async () => {
      const inside = "until stty size 2>&1 | grep 33.111; do sleep 0.1; done";
      const command = `stty rows 33 cols 111; ${kubectl.commandLine} exec -it app -- sh -c '${inside}'`;
      const { stdout, code } = await host.start(["script", "-qec", command, "/dev/null"], { env }).done;
      expect([code, stdout.trim()]).toEqual([0, "33 111"]);
    });

    test("attach feeds a container until the input ends", async () => {
      const name = `reader-${choice}`;
      await kubectl.apply(
        shellPod(name, "wc -l", {
          container: { image, stdin: true, stdinOnce: true },
          spec: { restartPolicy: "Never" },
        }),
      );
      await kubectl.ready(name);
      expect((await kubectl.attempt(["attach", "-qi", name], { input: "a\nb\n", env })).code).toBe(0);
      await eventually(async () => expect((await kubectl("logs", name)).trim()).toBe("2"));
    });

    test("port-forward carries many connections at once, and reports a closed port", async () => {
      const forward = kubectl.start(["port-forward", "--address=127.0.0.1", "app", "18080:8080", "18081:1"], { env });
      await eventually(() => expect(forward.output.stdout).toContain("18081"));
      const sizes = await host.sh("for _ in 1 2 3 4 5 6; do curl -fsS 127.0.0.1:18080/big | wc -c & done; wait");
      expect(sizes.split("\n")).toEqual(Array(6).fill("5000000"));
      expect(await host.sh("curl -fsS 127.0.0.1:18080/big | head -c1 >/dev/null; curl -fsS 127.0.0.1:18080")).toBe(
        "hello",
      );
      await host.run(["curl", "127.0.0.1:18081"]);
      expect((await forward.done).stderr).toMatch(/refused/i);
    });
  });

  test("cp copies a file in and out unchanged", async () => {
    await host.sh('head -c 3000000 /dev/urandom >"$1/in"', host.dir);
    await kubectl("cp", `${host.dir}/in`, "app:copy");
    await kubectl("cp", "app:copy", `${host.dir}/out`);
    expect((await host.run(["cmp", `${host.dir}/in`, `${host.dir}/out`])).code).toBe(0);
  });

  test("the proxy reaches a pod and a Service", async () => {
    await kubectl("label", "pod/app", "app=web");
    await kubectl("expose", "pod/app", "--port=8000", "--target-port=8080");
    for (const target of ["pods/app:8080", "services/app:8000"]) {
      await eventually(async () =>
        expect(await kubectl("get", "--raw", `/api/v1/namespaces/default/${target}/proxy/`)).toBe("hello"),
      );
    }
  });

  test("top shows what a busy pod uses", async () => {
    await kubectl.apply(shellPod("busy", "dd if=/dev/zero of=/dev/null bs=40M", { container: { image } }));
    await eventually(async () => {
      const [, millicores, mebibytes] = (await kubectl("top", "pod", "busy", "--no-headers"))
        .split(/\s+/)
        .map(Number.parseFloat);
      expect(millicores).toBeGreaterThan(20);
      expect(millicores).toBeLessThan(1500);
      expect(Math.abs(mebibytes - 42)).toBeLessThan(8);
    });
    expect(await kubectl("top", "node", "--no-headers")).toMatch(/\d+m +\d+% +\d+Mi +\d+%/);
    await kubectl("delete", "pod/busy");
  });
});
