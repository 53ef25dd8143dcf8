// The suite is not written for strict checking, so cases.d.ts stands between it and the compiler.
export { cases, runCase } from '../../../tests/suite'
