from moved import forward

forward("training", globals())
