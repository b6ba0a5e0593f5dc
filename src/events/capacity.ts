import { quota } from '../protocol/admin.js';

export const CAPACITY_EVENTS = {
  QuotaSet: quota.describe('That person or agent has this quota, in place of any earlier one'),
  QuotaRemoved: quota.pick({ name: true }).describe('That person or agent has no quota of their own'),
};
