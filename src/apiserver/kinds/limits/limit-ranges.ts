import { invalid } from "../../../api/field-errors.ts";
import { qualifiedNameProblems } from "../../../api/names.ts";
import { Quantity } from "../../../api/quantity.ts";
import { type LimitRange, type LimitRangeItem, LimitRanges } from "../../../api/types/core-v1.ts";
import { own } from "../../../api/values.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { editEach, withFields } from "../validation/defaulting.ts";
import {
  disallowedIf,
  duplicates,
  each,
  type FieldErrors,
  invalidIf,
  requiredIf,
  VALID,
  wellFormed,
} from "../validation/fields.ts";
import {
  canOvercommit,
  compareAmounts,
  containerResourceProblems,
  roundResources,
  withMissingResources,
} from "../validation/resources.ts";
import { resourceNameProblems } from "./resource-names.ts";

const TYPES = ["Pod", "Container", "PersistentVolumeClaim"];
const LISTS = ["max", "min", "default", "defaultRequest", "maxLimitRequestRatio"] as const;

type List = (typeof LISTS)[number];

/** Each pair must be in order, and the third names the field that is blamed if it is not. */
const ORDERINGS: readonly (readonly [lower: List, upper: List, blamed: List])[] = [
  ["min", "max", "min"],
  ["min", "defaultRequest", "defaultRequest"],
  ["defaultRequest", "max", "defaultRequest"],
  ["defaultRequest", "default", "defaultRequest"],
  ["min", "default", "default"],
  ["default", "max", "default"],
];

function defaultItem(written: LimitRangeItem): LimitRangeItem {
  const item = LISTS.reduce((rounded, list) => withFields(rounded, { [list]: roundResources(rounded[list]) }), written);
  if (item.type !== "Container") return item;
  const limits = withMissingResources(item.default, item.max);
  const defaultRequest = withMissingResources(withMissingResources(item.defaultRequest, limits), item.min);
  return withFields(item, { default: limits, defaultRequest });
}

function typeProblems(type: string): readonly string[] {
  const problems = qualifiedNameProblems(type);
  if (problems.length > 0 || type.includes("/") || TYPES.includes(type)) return problems;
  return ["must be a standard limit type or fully qualified"];
}

function validateRatio(path: string, item: LimitRangeItem, name: string): FieldErrors {
  const [ratio, min, max] = [own(item.maxLimitRequestRatio, name), own(item.min, name), own(item.max, name)];
  if (ratio === undefined) return VALID;
  const numberOf = (amount: string): number => Quantity.parse(amount).toNumber();
  const widest = min && max ? numberOf(max) / numberOf(min) : Number.POSITIVE_INFINITY;
  return [
    ...invalidIf(numberOf(ratio) < 1, path, ratio, `ratio ${ratio} is less than 1`),
    ...invalidIf(numberOf(ratio) > widest, path, ratio, `ratio ${ratio} is greater than max/min = ${widest}`),
  ];
}

function validateOrder(path: string, item: LimitRangeItem, name: string): FieldErrors {
  const [limit, request] = [own(item.default, name), own(item.defaultRequest, name)];
  const overcommits =
    !canOvercommit(name) && limit !== undefined && request !== undefined && compareAmounts(limit, request) !== 0;
  return [
    ...ORDERINGS.flatMap(([lowerList, upperList, blamed]) => {
      const [lower, upper] = [own(item[lowerList], name), own(item[upperList], name)];
      if (lower === undefined || upper === undefined || compareAmounts(lower, upper) <= 0) return VALID;
      const detail = `${lowerList} value ${lower} is greater than ${upperList} value ${upper}`;
      return [invalid(`${path}.${blamed}[${name}]`, own(item[blamed], name), detail)];
    }),
    ...validateRatio(`${path}.maxLimitRequestRatio[${name}]`, item, name),
    ...invalidIf(
      overcommits,
      `${path}.defaultRequest[${name}]`,
      request,
      `default value ${limit} must equal to defaultRequest value ${request} in ${name}`,
    ),
  ];
}

function validateItem(path: string, written: LimitRangeItem): FieldErrors {
  const { type } = written;
  const isPod = type === "Pod";
  const item = isPod ? { ...written, default: undefined, defaultRequest: undefined } : written;
  const nameProblems = isPod || type === "Container" ? containerResourceProblems : resourceNameProblems;
  const namesIn = (list: List): string[] => Object.keys(item[list] ?? {});
  const lacksStorage = type === "PersistentVolumeClaim" && !item.min?.storage && !item.max?.storage;
  return [
    ...wellFormed(`${path}.type`, type, typeProblems),
    ...(["default", "defaultRequest"] as const).flatMap((list) =>
      disallowedIf(
        isPod && written[list] !== undefined,
        `${path}.${list}`,
        "may not be specified when `type` is 'Pod'",
      ),
    ),
    ...requiredIf(
      lacksStorage,
      `${path}.limits`,
      "either minimum or maximum storage value is required, but neither was provided",
    ),
    ...LISTS.flatMap((list) =>
      namesIn(list).flatMap((name) => wellFormed(`${path}.${list}[${name}]`, name, nameProblems)),
    ),
    ...[...new Set(LISTS.flatMap(namesIn))].flatMap((name) => validateOrder(path, item, name)),
  ];
}

export const limitRanges: Resource = defineResource<LimitRange>({
  type: LimitRanges,
  createsOnUpdate: true,
  defaults(range) {
    const { limits } = range.spec;
    return withFields(range, { spec: withFields(range.spec, { limits: limits && editEach(limits, defaultItem) }) });
  },
  validate: ({ spec }) => [
    ...duplicates("spec.limits", spec.limits, ({ type }) => type, ".type"),
    ...each("spec.limits", spec.limits, validateItem),
  ],
});
