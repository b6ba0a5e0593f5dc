import { Button, Menu, Stack } from '@mantine/core';
import { Puzzle } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { RigInfo } from '../../src/client/index.js';
import { type DeclaredAction, usePluginActions } from '../data/plugins.js';
import { Section } from '../parts/page.js';
import { ActionDialog, ActionForm } from './action-form.js';

/** The actions that plugins add to a rig's surface. */
export function ActionsMenu({ rig }: { rig: RigInfo }): ReactNode {
  const actions = usePluginActions(rig.surface);
  const [action, choose] = useState<DeclaredAction>();
  if (actions.length === 0) return null;
  return (
    <>
      <Menu position="bottom-end" shadow="md">
        <Menu.Target>
          <Button variant="default" flex="none" leftSection={<Puzzle />}>
            Actions
          </Button>
        </Menu.Target>
        <Menu.Dropdown>
          {actions.map((each) => (
            <Menu.Item key={each.name} onClick={() => choose(each)}>
              {each.name}
            </Menu.Item>
          ))}
        </Menu.Dropdown>
      </Menu>
      <ActionDialog rig={rig.id} action={action} close={() => choose(undefined)} />
    </>
  );
}

/** In place of a screen, for a plugin's surface. */
export function ActionsPane({ rig }: { rig: RigInfo }): ReactNode {
  return (
    <Stack className="scrolls" p="md">
      {usePluginActions(rig.surface).map((action) => (
        <Section key={action.name} title={action.name}>
          <ActionForm rig={rig.id} action={action} />
        </Section>
      ))}
    </Stack>
  );
}
