import type { ReactNode } from 'react'
import { StyleSheet, View } from 'react-native'
import { Label } from './Label'
import { space } from './theme'

export function EmptyState({ title, detail }: { title: string; detail: string }): ReactNode {
  return (
    <View style={styles.empty}>
      <Label kind="heading" style={styles.centred}>
        {title}
      </Label>
      <Label tone="muted" style={styles.centred}>
        {detail}
      </Label>
    </View>
  )
}

const styles = StyleSheet.create({
  empty: { flexGrow: 1, justifyContent: 'center', gap: space.s, padding: space.xl },
  centred: { textAlign: 'center' },
})
