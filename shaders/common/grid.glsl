// One-dimensional grids. The host folds a long one into rows, because an axis may hold as few as
// 65,535 groups, so the last row can have groups to spare.

uint group_index() { return gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x; }
