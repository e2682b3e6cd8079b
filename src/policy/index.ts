export { actionsOf } from './actions';
export { armedRules, queryRules, templateRules, withCalls } from './arming';
export { builtinRules } from './builtins';
export { firesOn, openChartRun, type ChartRun } from './chart/run';
export {
  chartEvents,
  decide,
  decideMessage,
  judgeMessage,
  messageEvents,
  type Decision,
  type MessageVerdict,
} from './decide';
export { enforcement } from './enforcement';
export { formatDiagnostic } from './load/diagnostic';
export { loadPolicies, type LoadedPolicies } from './load/policies';
export { followsCalls, isGrantable, judgesMessages, keyOf, namesExposure, ruleId } from './subject';
