import type { KernelContext, Severity } from './types.ts';

/** Raises an alert at the gateway, where it stays until it is acknowledged. Needs the grant `send:ops@gateway`. */
export function alert(ctx: Pick<KernelContext, 'send'>, text: string, severity: Severity = 'high'): void {
  ctx.send({
    performative: 'inform',
    receivers: ['ops@gateway'],
    ontology: 'midge-alert',
    priority: 'urgent',
    content: { text, severity },
  });
}
