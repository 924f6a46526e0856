def mark_duplicates(reported, rules, scene, step_s):
    pass
