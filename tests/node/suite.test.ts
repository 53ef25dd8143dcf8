import { cases } from '../suite'
import { testsOnNode } from '../support/node-host'

const test = testsOnNode()

for (const { name, run } of cases) test(name, run)
