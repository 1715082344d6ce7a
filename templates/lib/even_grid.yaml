# A grid for `groupCount` workgroups, a `let` value, whose rows are equally long. A plain count wraps at 65,535,
# so just past that nearly half of its workgroups have nothing to do. It goes with `even_workgroup_index`.
workgroups: ["ceilDiv(groupCount, max(1, ceilDiv(groupCount, 65535)))", "ceilDiv(groupCount, 65535)", 1]
