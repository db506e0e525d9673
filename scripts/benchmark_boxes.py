from moved import forward

forward("boxes", globals())
