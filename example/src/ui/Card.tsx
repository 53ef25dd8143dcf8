import type { ReactNode } from 'react'
import { StyleSheet, View, type ViewProps } from 'react-native'
import { space, useColors } from './theme'

export function Card({ style, ...rest }: ViewProps): ReactNode {
  const { card, line } = useColors()
  return (
    <View {...rest} style={[styles.card, { backgroundColor: card, borderColor: line }, style]} />
  )
}

const styles = StyleSheet.create({
  card: { padding: space.l, gap: space.s, borderRadius: 16, borderWidth: StyleSheet.hairlineWidth },
})
