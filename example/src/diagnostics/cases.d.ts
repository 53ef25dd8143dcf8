interface Case {
  name: string
}

interface Host {
  taladb: typeof import('taladb')
  webdb: typeof import('taladb/webdb')
  receiver: string
  path(name: string): string
}

export const cases: Case[]
export function runCase(host: Host, which: Case): Promise<void>
