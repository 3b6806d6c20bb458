/** What the details show for each kind. `why` is the explanation, which each puts where it matters most. */
import type { VNode } from "preact";
import { idOf } from "../../ids.ts";
import type { ClusterRow, PodRow } from "../../protocol.ts";
import { isRollingOut, type Node, nodeIdOf, type Workload } from "../data/model.ts";
import { approving, cordoning, historyOf, returningTo, rollingBack, scaling } from "../data/proposals.ts";
import { ageOf, counted, formatCpu, formatMemory, formatNumber, shortImages } from "../format.ts";
import { ActionButton } from "../parts/actions.tsx";
import { Gauges, Health, PodStatus } from "../parts/gauges.tsx";
import { linkTo } from "../route.ts";
import { RolloutProgress } from "../views/activity.tsx";
import { Log } from "./log.tsx";
import { Facts, LinkTo, PodLinks, Section, Why } from "./sections.tsx";

type Props<T> = { readonly row: T; readonly why: VNode };

const NODES_SHOWN = 12;

function clusterLink(name: string): VNode | undefined {
  return name ? <LinkTo id={idOf({ cluster: "", kind: "Cluster", namespace: "", name })} /> : undefined;
}

function History({ workload }: { readonly workload: Workload }): VNode | null {
  const history = historyOf(workload);
  const [latest] = history;
  if (latest === undefined) return null;
  return (
    <Section title={latest.cluster ? `Revisions in ${latest.cluster}` : "Revisions"}>
      <ul class="lines">
        {history.map((revision) => (
          <li key={revision.id}>
            <strong>{revision.number}</strong>
            <span class="mono clipped grow">{shortImages(revision.images)}</span>
            {revision === latest ? (
              <span class="faint">latest</span>
            ) : (
              <ActionButton proposal={returningTo(workload, revision)} look="minor" />
            )}
          </li>
        ))}
      </ul>
    </Section>
  );
}

export function WorkloadDetails({ row, why }: Props<Workload>): VNode {
  const [approval, rollback] = [approving(row), rollingBack(row)];
  const shares = row.placement?.shares.map(({ cluster, ready, desired }) => `${cluster} ${ready}/${desired || ready}`);
  // The hub explains where replicas are. Only a member can explain why they fail there.
  const failing = row.pods.find(({ state, cluster }) => state === "failing" && cluster !== "");
  return (
    <>
      <div class="buttons">
        {approval && <ActionButton proposal={approval} look="primary" />}
        {row.isScalable && <ActionButton proposal={scaling(row)} />}
        {rollback && <ActionButton proposal={rollback} />}
      </div>
      <Facts
        of={{
          Replicas: `${formatNumber(row.ready)} of ${formatNumber(row.wanted)} ready`,
          Clusters: shares?.join(" · "),
          Images: <span class="mono">{row.images.join(", ")}</span>,
          Problem: row.staged?.failure ? undefined : row.problem,
          Age: ageOf(row.createdMs),
        }}
      />
      {(isRollingOut(row) || row.staged) && (
        <Section title="Rollout">
          <RolloutProgress workload={row} />
        </Section>
      )}
      {why}
      {failing && (
        <Why id={idOf({ ...row, cluster: failing.cluster })} version={failing.status} place={failing.cluster} />
      )}
      <History workload={row} />
      <PodLinks pods={row.pods} workload={row} />
    </>
  );
}

export function PodDetails({ row, why }: Props<PodRow>): VNode {
  return (
    <>
      <Facts
        of={{
          Status: <PodStatus pod={row} />,
          Containers: `${row.readyContainers} ready, ${counted(row.restarts, "restart")}`,
          Workload: row.workload && <LinkTo id={row.workload} />,
          Cluster: clusterLink(row.cluster),
          Node: row.node && <LinkTo id={nodeIdOf(row)} />,
          Address: row.address,
          Images: <span class="mono">{row.images.join(", ")}</span>,
          Requests: `CPU ${formatCpu(row.millicores)}, memory ${formatMemory(row.bytes)}`,
          Age: ageOf(row.createdMs),
        }}
      />
      {why}
      <Log pod={row} />
    </>
  );
}

function Place({
  row,
  why,
  facts,
}: Props<Node | ClusterRow> & { readonly facts: Parameters<typeof Facts>[0]["of"] }): VNode {
  return (
    <>
      <div class="buttons">
        <ActionButton proposal={cordoning(row)} />
      </div>
      <Facts of={{ Status: <Health of={row} />, ...facts, Version: row.version, Age: ageOf(row.createdMs) }} />
      <Section title="Requested">
        <Gauges load={row} isExact />
      </Section>
      {why}
    </>
  );
}

export function NodeDetails({ row, why }: Props<Node>): VNode {
  const facts = { Cluster: clusterLink(row.cluster), Address: row.address, Taints: row.taints.join(", ") };
  return (
    <>
      <Place row={row} why={why} facts={facts} />
      <PodLinks pods={row.pods} />
    </>
  );
}

export function ClusterDetails({ row, why, nodes }: Props<ClusterRow> & { readonly nodes: readonly Node[] }): VNode {
  const facts = { Problem: row.problem, Place: row.place, Nodes: `${row.readyNodes} of ${row.nodes} ready` };
  const own = nodes.filter(({ cluster }) => cluster === row.name);
  return (
    <>
      <Place row={row} why={why} facts={facts} />
      <Section title="Nodes">
        <ul class="lines">
          {own.slice(0, NODES_SHOWN).map((node) => (
            <li key={node.id}>
              <a class="clipped grow" href={linkTo({ open: node.id })}>
                {node.name}
              </a>
              <Health of={node} />
            </li>
          ))}
        </ul>
        {own.length === 0 && <p class="faint">None to show.</p>}
        {own.length > NODES_SHOWN && (
          <p class="faint">And {formatNumber(own.length - NODES_SHOWN)} more, under Nodes.</p>
        )}
      </Section>
    </>
  );
}
