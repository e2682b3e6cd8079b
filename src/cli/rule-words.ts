import { stringify } from 'yaml';
import type { Rule } from '../model/rule';

/** A line for each part of the rule's `when`. */
export function describeWhen({ system, semantic, condition }: Rule): string[] {
  return Object.entries({ system, semantic, condition }).flatMap(([key, part]) =>
    part
      ? `${key}: ${stringify(part, { collectionStyle: 'flow', lineWidth: 0, flowCollectionPadding: false }).trim()}`
      : [],
  );
}
