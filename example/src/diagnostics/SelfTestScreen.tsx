import { type ReactNode, useEffect, useEffectEvent } from 'react'
import { Label } from '../ui/Label'
import { space } from '../ui/theme'
import { DiagnosticsScreen } from './DiagnosticsScreen'
import { useDiagnostics } from './useDiagnostics'

/** Takes the app's place in a build made for an unattended run. */
export function SelfTestScreen(): ReactNode {
  const diagnostics = useDiagnostics()
  const start = useEffectEvent(diagnostics.startSelfTest)
  useEffect(() => start(), [])
  return (
    <>
      <Label role="heading" kind="title" style={{ padding: space.l }}>
        Self-test
      </Label>
      <DiagnosticsScreen diagnostics={diagnostics} />
    </>
  )
}
