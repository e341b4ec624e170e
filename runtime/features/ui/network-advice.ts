/**
 * What to do when a phone does not reach its gateway. Android prefers mobile data to Wi-Fi that has no internet, and
 * looks up no `.local` name on mobile data or a VPN: https://source.android.com/docs/core/ota/modular-system/dns-resolver
 */
export const NETWORK_ADVICE = [
  "Join the gateway's Wi-Fi. If the phone says that it has no internet, choose to stay connected.",
  'Turn off mobile data and any VPN. While either is on, Android may not look for the gateway on Wi-Fi.',
] as const;
