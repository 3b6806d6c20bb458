import { pathSegmentProblems } from "../../../api/names.ts";
import type { ResourceType } from "../../../api/resource-type.ts";
import {
  type ClusterRole,
  ClusterRoleBindings,
  ClusterRoles,
  type RoleBinding,
  RoleBindings,
  Roles,
  type Subject,
} from "../../../api/types/rbac-v1.ts";
import { ageColumn, type Column, nameColumn } from "../../columns.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { ensureMayBind, ensureMayWriteRole } from "./escalation.ts";
import type { Policy } from "./policy.ts";
import { validateBinding, validateRole } from "./validation.ts";

export function rbacResources(policy: Policy): Resource[] {
  return [
    bindingResource(ClusterRoleBindings, policy),
    roleResource(ClusterRoles, policy),
    bindingResource(RoleBindings, policy),
    roleResource(Roles, policy),
  ];
}

function roleResource(type: ResourceType<ClusterRole>, policy: Policy): Resource {
  return defineResource<ClusterRole>({
    type,
    nameProblems: pathSegmentProblems,
    createsOnUpdate: true,
    prepare(role, previous, context) {
      ensureMayWriteRole(policy, role, previous, context);
      return role;
    },
    validate: validateRole,
  });
}

function bindingResource(type: ResourceType<RoleBinding>, policy: Policy): Resource {
  return defineResource<RoleBinding>({
    type,
    nameProblems: pathSegmentProblems,
    createsOnUpdate: true,
    defaults: withApiGroups,
    prepare(binding, previous, context) {
      ensureMayBind(policy, binding, previous, context);
      return binding;
    },
    validate: validateBinding,
    columns: [
      nameColumn,
      { name: "Role", description: "The role granted.", cell: ({ roleRef }) => `${roleRef.kind}/${roleRef.name}` },
      ageColumn,
      subjectColumn("User", ({ name }) => name),
      subjectColumn("Group", ({ name }) => name),
      subjectColumn("ServiceAccount", ({ namespace = "", name }) => `${namespace}/${name}`),
    ],
  });
}

function withApiGroups(binding: RoleBinding): RoleBinding {
  const { roleRef, subjects } = binding;
  const lacksGroup = ({ kind, apiGroup }: Subject): boolean => !apiGroup && (kind === "User" || kind === "Group");
  const withRole = roleRef.apiGroup ? binding : { ...binding, roleRef: { ...roleRef, apiGroup: Roles.group } };
  if (!subjects?.some(lacksGroup)) return withRole;
  return {
    ...withRole,
    subjects: subjects.map((each) => (lacksGroup(each) ? { ...each, apiGroup: Roles.group } : each)),
  };
}

function subjectColumn(kind: string, show: (subject: Subject) => string): Column<RoleBinding> {
  return {
    name: `${kind}s`,
    priority: 1,
    description: `The subjects of kind ${kind}.`,
    cell: ({ subjects = [] }) =>
      subjects
        .filter((subject) => subject.kind === kind)
        .map(show)
        .join(", "),
  };
}
