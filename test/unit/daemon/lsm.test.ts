import { lsmFix } from '../../../src/control/lsm';

const kernelConfig = 'CONFIG_BPF_LSM=y\nCONFIG_LSM="landlock,yama"\n';

test.each([
  [
    { active: 'lockdown,capability,apparmor', commandLine: 'lsm=yama', kernelConfig },
    'lsm=lockdown,capability,apparmor,bpf',
  ],
  [{ commandLine: 'ro lsm=yama quiet lsm=apparmor\n', kernelConfig }, 'lsm=apparmor,bpf'],
  [{ commandLine: 'ro quiet', kernelConfig }, 'lsm=landlock,yama,bpf'],
  [{ active: 'yama,bpf' }, 'something else refuses'],
  [{ active: 'yama', kernelConfig: '# CONFIG_BPF_LSM is not set\n' }, 'built without CONFIG_BPF_LSM'],
  [{}, 'could not be read'],
])('%j gives the advice %j', (sources, advice) => {
  expect(lsmFix(sources)[0]).toContain(advice);
});
