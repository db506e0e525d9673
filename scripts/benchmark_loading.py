from moved import forward

forward("loading", globals())
