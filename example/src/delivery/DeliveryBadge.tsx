import type { ReactNode } from 'react'
import { Pressable, StyleSheet, View } from 'react-native'
import { Label } from '../ui/Label'
import { type Colors, space, useColors } from '../ui/theme'
import type { Outbox } from './useOutbox'

function summarise({ status, refused }: Outbox): [text: string, tone: keyof Colors] {
  const { state, pending } = status
  if (state === 'paused') return [pending ? `Offline · ${pending} waiting` : 'Offline', 'muted']
  if (state === 'unauthorized') return ['Not authorised', 'danger']
  if (state === 'misconfigured') return ['Wrong address', 'danger']
  if (refused.length > 0) return [`${refused.length} refused`, 'danger']
  if (pending === 0) return ['All sent', 'good']
  return state === 'sending' ? [`Sending ${pending}`, 'accent'] : [`${pending} waiting`, 'caution']
}

export function DeliveryBadge({ outbox, onPress }: { outbox: Outbox; onPress(): void }): ReactNode {
  const colors = useColors()
  const [text, tone] = summarise(outbox)
  return (
    <Pressable
      role="button"
      aria-label={`Delivery: ${text}`}
      hitSlop={space.s}
      onPress={onPress}
      style={[styles.badge, { backgroundColor: colors.card, borderColor: colors.line }]}
    >
      <View style={[styles.dot, { backgroundColor: colors[tone] }]} />
      <Label kind="caption" tone={tone}>
        {text}
      </Label>
    </Pressable>
  )
}

const styles = StyleSheet.create({
  badge: {
    flexDirection: 'row',
    alignItems: 'center',
    gap: space.s,
    paddingVertical: space.s,
    paddingHorizontal: space.m,
    borderRadius: space.l,
    borderWidth: StyleSheet.hairlineWidth,
  },
  dot: { width: space.s, height: space.s, borderRadius: space.xs },
})
