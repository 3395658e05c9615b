// cel-go as an API server runs it: each rule is a validation of a ValidatingAdmissionPolicy, and a dry run asks for it.
import { type Access, send } from '../support/admin.ts';
import { eventually } from '../support/eventually.ts';

/** A rule is `refused` when it does not compile, and gives `error` when it fails on the object. */
export type Answer = 'true' | 'false' | 'error' | 'refused';

const GROUP = 'cel.example.com';
const ADMISSION = '/apis/admissionregistration.k8s.io/v1';
const RULES_PER_POLICY = 50;
const FALSE = 'the rule gave false';

const CRD = {
  metadata: { name: `samples.${GROUP}` },
  spec: {
    group: GROUP,
    scope: 'Cluster',
    names: { plural: 'samples', kind: 'Sample' },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
};

/** The validation applies only to the object of this name. The `all` gives the object the name `resource`. */
function validate(name: string, rule: string): object {
  return { expression: `object.metadata.name != "${name}" || [object].all(resource, ${rule}\n)`, message: FALSE };
}

/** Creates and binds a policy of the rules that compile, and returns their indexes. Each is asked for by its index. */
async function createPolicy(access: Access, name: string, rules: readonly string[]): Promise<number[]> {
  const create = (indexes: number[]) =>
    send(access, 'POST', `${ADMISSION}/validatingadmissionpolicies`, {
      metadata: { name },
      spec: {
        matchConstraints: {
          objectSelector: { matchLabels: { policy: name } },
          resourceRules: [{ apiGroups: [GROUP], apiVersions: ['v1'], resources: ['samples'], operations: ['CREATE'] }],
        },
        validations: [...indexes.map((at) => validate(String(at), rules[at] as string)), validate('ready', 'false')],
      },
    });
  let accepted = [...rules.keys()];
  await create(accepted).catch((error: Error) => {
    accepted = accepted.filter((at) => !error.message.includes(`"field":"spec.validations[${at}].expression"`));
    return create(accepted);
  });
  await send(access, 'POST', `${ADMISSION}/validatingadmissionpolicybindings`, {
    metadata: { name },
    spec: { policyName: name, validationActions: ['Deny'] },
  });
  return accepted;
}

async function ask(access: Access, policy: string, name: string, spec: string): Promise<Answer> {
  const metadata = JSON.stringify({ name, labels: { policy } });
  const body = Buffer.from(`{"apiVersion": "${GROUP}/v1", "kind": "Sample", "metadata": ${metadata}, "spec": ${spec}}`);
  try {
    await send(access, 'POST', `/apis/${GROUP}/v1/samples?dryRun=All`, body);
    return 'true';
  } catch (error) {
    if (String(error).includes(FALSE)) return 'false';
    if (String(error).includes('resulted in error')) return 'error';
    throw error;
  }
}

/** Returns a function that gives cel-go's answer to each rule, for an object whose `spec` is this JSON text. */
export async function openAdmission(access: Access, spec: string): Promise<(rules: string[]) => Promise<Answer[]>> {
  await send(access, 'POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', CRD);
  let policies = 0;
  const askOnePolicy = async (rules: string[]): Promise<Answer[]> => {
    const policy = `rules-${policies++}`;
    const accepted = await createPolicy(access, policy, rules);
    // Until the server has loaded a policy it admits everything, which would read as true.
    await eventually(async () => (await ask(access, policy, 'ready', spec)) === 'false');
    const answers: Answer[] = [];
    for (const at of rules.keys()) {
      answers.push(accepted.includes(at) ? await ask(access, policy, String(at), spec) : 'refused');
    }
    return answers;
  };
  return async (rules) => {
    const batches = Array.from({ length: Math.ceil(rules.length / RULES_PER_POLICY) }, (_, at) =>
      rules.slice(at * RULES_PER_POLICY, (at + 1) * RULES_PER_POLICY),
    );
    return (await Promise.all(batches.map(askOnePolicy))).flat();
  };
}
