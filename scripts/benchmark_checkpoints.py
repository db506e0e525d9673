from moved import forward

forward("checkpoints", globals())
