from moved import forward

forward("media", globals())
